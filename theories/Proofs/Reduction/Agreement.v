(** * What the agreement goals establish
    Not trusted. Each lemma assumes the links for earlier events, and Links.v closes the induction. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Vocabulary Answers Reads.
Import ListNotations.

Section Agreement.
Context {run : clean_run} {covered : covered_run}.
Hypothesis agreed : Forall (valid L) (agreement_goals k c o summaries).

Lemma shuffle_bounded {j : nat} {t : thread} {m : meeting} {source answer : Z} :
  early_exit c = false -> j <= horizon -> occurs G j t (Leaves m source answer) -> shuffles_lanes m.
Proof.
  intros strict early (i & value & earlier & arrives & _)%arrival_of shuffle.
  destruct (take_sample 0 0 t arrives I ltac:(lia)) as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown.
  apply Forall_app in agreed as [_ [_ proved]%Forall_app].
  apply (fun all => Forall_flat_map_in all (in_copies sampled _)) in proved.
  pose proof (shown_deed shown) as does. unfold unbounded_shuffle in proved.
  destruct (deed_of (renamed first_copy s)) as [|name kind mask terms|]; try easy. destruct does as [-> _].
  cbn [kind_of group_of] in *. rewrite shuffle, strict in proved.
  apply Forall_inv, (never_unlinked shown shown) in proved.
  destruct mask as [lanes|]; [|destruct proved; auto using holds_one]. eexists. split; [reflexivity|].
  apply Z.nlt_ge. intros negative. apply proved, Forall_cons; [now apply holds_Less|constructor].
Qed.

Variable n : nat.
Hypotheses (links : links_below n) (n_early : n <= S horizon).

(** ** Published values *)

Lemma disagreement_faced {t u : thread} {i j : nat} {m : meeting} {value other : Z} :
  face (disagreement c o) i t (Arrives m value) j u (Arrives m other) -> t <> u -> i < n -> j < n ->
  concerns t u m = true -> concerns u t m = true -> common t u i = common u t j ->
  published o t i m = published o u j m.
Proof.
  intros (E & a & b & shown_a & shown_b & proved) different i_below j_below invites_u invites_t in_step.
  pose proof (concerns_block invites_u) as in_block.
  pose proof (holds_together shown_a shown_b in_block different invites_u invites_t in_step) as both_there.
  pose proof (shown_deed shown_a) as does_a. pose proof (shown_deed shown_b) as does_b. unfold disagreement in proved.
  destruct (deed_of a) as [|name kind mask xs|], (deed_of b) as [|name' kind' mask' ys|]; try easy.
  destruct does_a as [-> at_a], does_b as [[= <- _ _] at_b]. unfold published. cbn [name_of].
  assert (same_length : length xs = length ys).
  { rewrite <- (map_length (eval L E) xs), <- (map_length (eval L E) ys), at_a, at_b. unfold published_in.
    now rewrite !map_length. }
  rewrite <- at_a, <- at_b. destruct xs as [|x xs]; [now destruct ys|]. rewrite Pos.eqb_refl in proved.
  apply (holds_pairwise_equal _ _ _ same_length).
  destruct (holds_or_not L E (pairwise_equal (x :: xs) ys)) as [equal|unequal]; [easy|].
  destruct (neighbours_cannot shown_a shown_b in_block links (Forall_inv proved) i_below j_below).
  apply Forall_cons; [now apply holds_Not|exact both_there].
Qed.

Lemma arrivals_publish_alike {t u : thread} {i j : nat} {m : meeting} {value other : Z} :
  occurs G i t (Arrives m value) -> occurs G j u (Arrives m other) -> i < n -> j < n ->
  concerns t u m = true -> common t u i = common u t j -> published o t i m = published o u j m.
Proof.
  intros t_arrives u_arrives i_below j_below invites_u in_step.
  pose proof (concerns_back t_arrives invites_u) as invites_t.
  destruct (same_thread_spec t u) as [<-|different].
  - pose proof (met_after_arrival (fun _ => true) t t t_arrives invites_u eq_refl u_arrives I) as not_before.
    pose proof (met_after_arrival (fun _ => true) t t u_arrives invites_u eq_refl t_arrives I) as not_after.
    unfold met in *. rewrite in_step in *. now replace j with i by lia.
  - destruct (triangle_faced (disagreement c o) t_arrives u_arrives I I ltac:(lia) ltac:(lia)) as [faced|faced].
    + unfold copy_for. rewrite (concerns_block invites_u). now apply Forall_app in agreed.
    + now apply (disagreement_faced faced).
    + symmetry. apply (disagreement_faced faced); auto.
Qed.

Lemma departure_publishes_alike {t u : thread} {i j : nat} {m : meeting} {source answer value : Z} :
  occurs G i t (Leaves m source answer) -> occurs G j u (Arrives m value) -> i <= n -> j < n ->
  concerns t u m = true -> common t u i = common u t j -> published o t i m = published o u j m.
Proof.
  intros (a & own & earlier & t_arrives & same_past & same_values)%arrival_of u_arrives i_below j_below invites_u
    in_step.
  rewrite <- same_past in in_step. rewrite <- (arrivals_publish_alike t_arrives u_arrives) by (assumption || lia).
  unfold published, published_in. now rewrite same_values.
Qed.

(** ** Steady loads *)

Hypotheses (early : n <= horizon) (allowed_steady : steady_allowed k c o = true).
Variable x : positive.
Hypothesis is_steady : In x (steady o).

Lemma steady_conditions : early_exit c = false /\ (0 < size_of (type_of k x))%Z.
Proof.
  pose proof (proj1 (forallb_forall _ _) allowed_steady x is_steady) as conditions.
  now apply andb_prop in conditions as [strict%negb_true_iff sized%Z.ltb_lt].
Qed.

Definition round (t : thread) (i : nat) : nat := met (at_level OfBlock) t t i.

Lemma round_with {t u : thread} (i : nat) : same_block t u = true -> met (at_level OfBlock) t u i = round t i.
Proof.
  intros in_block. apply Nat2Z.inj. unfold round.
  now rewrite <- (ghost_count o i (tracks_block 0 in_block)), <- (ghost_count o i (tracks_block 0 (same_block_refl t))).
Qed.

Lemma earlier_round_precedes {t u : thread} {i j : nat} {a b : access} :
  occurs G i t (Accesses a) -> occurs G j u (Accesses b) -> same_block t u = true -> j <= horizon ->
  round t i < round u j ->
  precedes i j.
Proof.
  intros at_i at_j in_block j_early.
  rewrite <- (round_with i in_block), <- (round_with j (same_block_sym _ _ in_block)).
  intros [earlier [ordered|[lenient _]]]%(behind_happens_before _ (ticks_order OfBlock) at_i I at_j j_early); [easy|].
  destruct steady_conditions. congruence.
Qed.

Lemma not_overtaken {t u : thread} {r w : nat} {a b : access} {reply : Z} {place : location} :
  loads r t x a reply -> occurs G w u (Accesses b) -> stored b <> None -> covers k t a place -> covers k u b place ->
  r < n -> w < n -> same_block t u = true /\ round t r <> round u w.
Proof.
  intros (at_r & into & _) at_w storing covers_a covers_b r_below w_below.
  destruct (covers_overlap covers_a covers_b) as (same_target & overlap & shared_in_block).
  assert (overtaking : forall E s z p q, shows E s p r t (Accesses a) -> shows E z q w u (Accesses b) ->
            is_global k s = negb (is_shared k (target a)) /\ exists e, overtakes o s z = Some e /\ holds L E e).
  { intros E s z p q does_s%shown_deed does_z%shown_deed. unfold overtakes, is_global.
    destruct (deed_of s), (deed_of z); try easy.
    destruct does_s as (<- & at_s & <- & _ & _ & _ & ->), does_z as (<- & at_z & <- & _ & _ & -> & _); [|exact storing].
    rewrite into, same_target, Z.eqb_refl,
      (proj2 (existsb_exists _ _) (ex_intro _ x (conj is_steady (Pos.eqb_refl x)))).
    split; [reflexivity|]. eexists. split; [reflexivity|]. apply holds_overlapping. lia. }
  apply Forall_app in agreed as [_ [proved _]%Forall_app]. destruct (steady o); [easy|].
  apply Forall_app in proved as [near far]. destruct (same_block t u) eqn:in_block.
  - split; [reflexivity|]. intros same_round.
    destruct (square_faced (neighbour_overtakes c o) at_r at_w I I ltac:(lia) ltac:(lia))
      as (E & s & z & shown_s & shown_z & proved);
      [unfold copy_for; now rewrite in_block|].
    destruct (overtaking _ _ _ _ _ shown_s shown_z) as (_ & e & found & overlaps).
    unfold neighbour_overtakes in proved. rewrite found in proved.
    apply (neighbours_cannot shown_s shown_z in_block links (Forall_inv proved) r_below w_below).
    repeat apply Forall_cons; auto. apply (holds_same_count shown_s shown_z in_block); [easy|].
    now rewrite !round_with by auto using same_block_sym.
  - destruct (square_faced (stranger_overtakes k c o) at_r at_w I I ltac:(lia) ltac:(lia))
      as (E & s & z & shown_s & shown_z & proved);
      [unfold copy_for; now rewrite in_block|].
    destruct (overtaking _ _ _ _ _ shown_s shown_z) as (global & e & found & overlaps).
    unfold stranger_overtakes in proved. rewrite global, found in proved.
    destruct (is_shared k (target a)); [now discriminate shared_in_block|].
    destruct (strangers_cannot shown_s shown_z _ (Forall_inv proved) in_block). auto.
Qed.

Lemma write_precedes_round {t u : thread} {r s w : nat} {a b : access} {reply : Z} {place : location} :
  loads r t x a reply -> occurs G s u (Accesses b) -> same_block t u = true -> round t r = round u s -> r < n ->
  s < n ->
  covers k t a place -> is_write k G w place -> w < r -> precedes w s.
Proof.
  intros loading at_s in_block same_round r_below s_below covers_a
    (got & v & z & value & at_w & covers_z & storing & _) earlier.
  destruct (not_overtaken loading at_w ltac:(congruence) covers_a covers_z) as [near other_round]; try lia.
  destruct loading as [at_r _]. apply Nat.lt_gt_cases in other_round as [later_round|earlier_round].
  - apply (earlier_round_precedes at_r at_w near) in later_round as [later _]; lia.
  - apply (earlier_round_precedes at_w at_s); [eauto using same_block_trans, same_block_sym|lia..].
Qed.

Lemma steady_loads_alike {t u : thread} {r s : nat} {a b : access} {reply other : Z} :
  loads r t x a reply -> loads s u x b other -> same_block t u = true -> r < n -> s < n ->
  round t r = round u s -> target a = target b -> offset a = offset b ->
  wrap (type_of k x) reply = wrap (type_of k x) other.
Proof.
  intros t_loads u_loads in_block r_below s_below same_round same_target same_offset.
  pose proof t_loads as (at_r & _ & size_a & got_a). pose proof u_loads as (at_s & _ & size_b & got_b).
  apply wrap_of_bytes; [apply steady_conditions|]. intros index in_range.
  set (place := Location (target a) (if is_shared k (target a) then Some (block_x t, block_y t, block_z t)
                                      else None) (offset a + index)).
  assert (covers_a : covers k t a place) by (repeat split; cbn [byte place]; lia).
  assert (covers_b : covers k u b place).
  { unfold covers. rewrite <- same_target, <- same_offset, size_b, <- size_a.
    now apply same_block_iff in in_block as (<- & <- & <-). }
  apply (same_byte (r := r) (s := s) (x := place)); try lia.
  - exists t, a, (bytes_of (type_of k x) reply). unfold byte_of. cbn [byte place]. now rewrite Z.add_simpl_l.
  - exists u, b, (bytes_of (type_of k x) other). unfold byte_of. cbn [byte place].
    now rewrite <- same_offset, Z.add_simpl_l.
  - intros w. now apply (write_precedes_round t_loads at_s).
  - intros w. apply (write_precedes_round u_loads at_r); auto using same_block_sym.
Qed.
End Agreement.

(** * A concrete launch meets a contract
    Not trusted. A quantifier's range is halved until interval arithmetic settles each part, or the
    part is a single case. So a huge range costs little more than the patches that lie in it. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Launch Tables SparseLaunch.
Import ListNotations.
Local Open Scope Z_scope.

(** The numbers from [least] to [most] that differ from [residue] by a multiple of [stride]. *)
Record range : Set := Range { least : Z; most : Z; stride : Z; residue : Z }.

Definition exactly (n : Z) : range := Range n n 0 n.
Definition between (low high : Z) : range := Range low high 1 0.
Definition is_exact (r : range) : bool := least r =? most r.

Definition surely_true (r : option range) : bool :=
  match r with Some r => (0 <? least r) ||| (most r <? 0) | None => false end.

Definition surely_false (r : option range) : bool :=
  match r with Some r => (0 <=? least r) &&& (most r <=? 0) | None => false end.

Definition truth (yes no : bool) : option range :=
  Some (if yes then exactly 1 else if no then exactly 0 else between 0 1).

Definition scale (factor : Z) (r : range) : range :=
  let (a, b) := (factor * least r, factor * most r) in
  Range (Z.min a b) (Z.max a b) (factor * stride r) (factor * residue r).

Definition plus (a b : range) : range :=
  Range (least a + least b) (most a + most b) (Z.gcd (stride a) (stride b)) (residue a + residue b).

Definition estimate_binary (op : operator) (a b : range) : option range :=
  match op with
  | OpAdd => Some (plus a b)
  | OpSub => Some (plus a (scale (-1) b))
  | OpMul => if is_exact a then Some (scale (least a) b) else if is_exact b then Some (scale (least b) a) else None
  | OpDiv => if is_exact b &&& (0 <? least b) then Some (between (least a / least b) (most a / least b)) else None
  | OpMod =>
      if (0 <=? least a) &&& (most a <? least b) then Some a else if 0 <? least b then Some (between 0 (most b - 1))
      else None
  | OpLess => truth (most a <? least b) (most b <=? least a)
  | OpAtMost => truth (most a <=? least b) (most b <? least a)
  | OpEqual => truth false ((most a <? least b) ||| (most b <? least a))
  | _ => None
  end.

Definition longest_pattern : Z := 64.

(** Away from the patches, one period of offsets gives every value. *)
Definition estimate_initial (b : buffer) (ty : type) (offsets : range) : option range :=
  if (period b <=? longest_pattern) &&& unpatched b (least offsets) (most offsets + size_of ty) then
    let value step :=
      wrap ty (little_endian (pattern_byte b) (residue offsets + step * stride offsets) (Z.to_nat (size_of ty))) in
    let values := map value (span 0 (period b)) in
    Some (between (fold_right Z.min (value 0) values) (fold_right Z.max (value 0) values))
  else None.

Section Check.
Variables (s : sparse_launch) (L : launch).

Definition estimate_apply (op : operator) (a b c : option range) : option range :=
  match op, a, b, c with
  | OpNot, _, _, _ => truth (surely_false a) (surely_true a)
  | OpAnd, _, _, _ => truth (surely_true a && surely_true b) (surely_false a || surely_false b)
  | OpOr, _, _, _ => truth (surely_true a || surely_true b) (surely_false a && surely_false b)
  | OpIf, _, _, _ => if surely_true a then b else if surely_false a then c else None
  | _, Some x, Some y, Some z =>
      if is_exact x &&& is_exact y &&&
        is_exact z then Some (exactly (compute (contents L) op (least x) (least y) (least z)))
      else match op with OpInitial allocation ty => estimate_initial (buffer_of s allocation) ty x
        | _ => estimate_binary op x y end
  | _, _, _, _ => None
  end.

Fixpoint estimate (ranges : positive -> range) (t : term) : option range :=
  match t with
  | Const n => Some (exactly n)
  | Var x => Some (ranges x)
  | Input i => Some (exactly (input L i))
  | Apply op a b c => estimate_apply op (estimate ranges a) (estimate ranges b) (estimate ranges c)
  end.

Definition ranging (ranges : positive -> range) (x : positive) (low limit : Z) : positive -> range :=
  fun y => if Pos.eqb y x then between low (limit - 1) else ranges y.

Fixpoint surely (ranges : positive -> range) (c : clause) : bool :=
  match c with
  | Holds condition => surely_true (estimate ranges condition)
  | ForAll x low limit body =>
      match estimate ranges low, estimate ranges limit with
      | Some from, Some to => (most to <=? least from) ||| surely (ranging ranges x (least from) (most to)) body
      | _, _ => false
      end
  end.

(** Each of these takes a budget of cases, and returns what is left of it if it succeeds. *)
Fixpoint bisect (single : Z -> N -> option N) (whole : Z -> Z -> bool) (depth : nat) (low limit : Z) (budget : N) :
    option N :=
  if limit <=? low then Some budget else
  match depth, budget with
  | O, _ | _, N0 => None
  | S deeper, _ =>
      if limit =? low + 1 then single low (N.pred budget) else if whole low limit then Some (N.pred budget) else
      let middle := Z.div2 (low + limit) in
      match bisect single whole deeper low middle (N.pred budget) with
      | Some rest => bisect single whole deeper middle limit rest
      | None => None
      end
  end.

Fixpoint check_clause (vars : valuation) (c : clause) (budget : N) : option N :=
  match c with
  | Holds condition => if truthy (eval L vars condition) then Some budget else None
  | ForAll x low limit body =>
      bisect (fun n => check_clause (assign vars x n) body)
             (fun from to => surely (ranging (fun y => exactly (vars y)) x from to) body)
             200 (eval L vars low) (eval L vars limit) budget
  end.

Definition most_cases : N := 200000.

Definition meets (c : contract) : bool :=
  forallb (fun one =>
            match check_clause (fun _ => 0) one most_cases with Some _ => true | None => false end) (clauses c).
End Check.

Definition check_launch (c : contract) (s : sparse_launch) : bool := meets s (launch_of s) c.

(** ** Soundness *)

Definition inside (n : Z) (r : range) : Prop := least r <= n <= most r /\ (stride r | n - residue r).
Definition bounded (n : Z) (r : option range) : Prop := match r with Some r => inside n r | None => True end.

Lemma inside_exactly (n : Z) : inside n (exactly n).
Proof. split; [|exists 0]; cbn; lia. Qed.

Lemma inside_between (n low high : Z) : low <= n <= high -> inside n (between low high).
Proof. split; [easy|apply Z.divide_1_l]. Qed.

Lemma is_exact_value {n : Z} {r : range} : inside n r -> is_exact r = true -> least r = n.
Proof. intros [limits _] exact%Z.eqb_eq. lia. Qed.

Lemma surely_true_sound {n : Z} {r : option range} : bounded n r -> surely_true r = true -> truthy n = true.
Proof. destruct r; [|easy]. intros [limits _] [sign%Z.ltb_lt|sign%Z.ltb_lt]%either_true; destruct n; easy || lia. Qed.

Lemma surely_false_sound {n : Z} {r : option range} : bounded n r -> surely_false r = true -> truthy n = false.
Proof. destruct r; [|easy]. intros [limits _] [low%Z.leb_le high%Z.leb_le]%both_true. now replace n with 0 by lia. Qed.

Lemma bounded_truth (b yes no : bool) :
  (yes = true -> b = true) -> (no = true -> b = false) -> bounded (Z.b2z b) (truth yes no).
Proof.
  intros if_yes if_no. destruct yes; [rewrite if_yes by easy; apply inside_exactly|].
  destruct no; [rewrite if_no by easy; apply inside_exactly|]. apply inside_between. now destruct b.
Qed.

Lemma inside_scale (factor : Z) {n : Z} {r : range} : inside n r -> inside (factor * n) (scale factor r).
Proof.
  intros [limits spaced]. split; cbn [scale least most stride residue].
  - rewrite Z.min_le_iff, Z.max_le_iff. destruct (Z.le_ge_cases 0 factor); split; [left|right|right|left]; nia.
  - rewrite <- Z.mul_sub_distr_l. now apply Z.mul_divide_mono_l.
Qed.

Lemma inside_plus {m n : Z} {a b : range} : inside m a -> inside n b -> inside (m + n) (plus a b).
Proof.
  intros [limits_m spaced_m] [limits_n spaced_n]. split; cbn [plus least most stride residue]; [lia|].
  replace (m + n - (residue a + residue b)) with ((m - residue a) + (n - residue b)) by lia.
  apply Z.divide_add_r; eapply Z.divide_trans; try eassumption; [apply Z.gcd_divide_l|apply Z.gcd_divide_r].
Qed.

Lemma estimate_binary_sound (memory : Z -> Z -> Z) (op : operator) (m n other : Z) (a b : range) :
  inside m a -> inside n b -> bounded (compute memory op m n other) (estimate_binary op a b).
Proof.
  intros first second. pose proof (proj1 first) as limits_m. pose proof (proj1 second) as limits_n.
  destruct op; try exact I; cbn [compute estimate_binary];
    try (apply bounded_truth; rewrite ?either_true, ?Z.ltb_lt, ?Z.leb_le, ?Z.ltb_ge, ?Z.leb_gt, ?Z.eqb_neq;
          easy || lia).
  - now apply inside_plus.
  - replace (m - n) with (m + -1 * n) by lia. now apply inside_plus, inside_scale.
  - destruct (is_exact a) eqn:exact_a; [rewrite (is_exact_value first exact_a); now apply inside_scale|].
    destruct (is_exact b) eqn:exact_b; [|easy]. rewrite (is_exact_value second exact_b), Z.mul_comm.
    now apply inside_scale.
  - destruct (_ &&& _) eqn:divisor; [|easy]. apply both_true in divisor as [exact positive%Z.ltb_lt].
    rewrite (is_exact_value second exact) in *.
    apply inside_between. split; now apply Z.div_le_mono.
  - destruct (_ &&& _) eqn:small; [rewrite both_true, Z.leb_le, Z.ltb_lt in small; now rewrite Z.mod_small by lia|].
    destruct (Z.ltb_spec 0 (least b)); [|easy]. apply inside_between. pose proof (Z.mod_pos_bound m n). lia.
Qed.

Lemma little_endian_ext (f g : Z -> Z) (count : nat) (from to : Z) :
  (forall i, 0 <= i < Z.of_nat count -> f (from + i) = g (to + i)) ->
  little_endian f from count = little_endian g to count.
Proof.
  revert from to. induction count as [|count IH]; intros from to same; [easy|]. cbn [little_endian].
  rewrite (IH (from + 1) (to + 1)) by (intros i below; rewrite <- !Z.add_assoc; apply same; lia).
  specialize (same 0). rewrite !Z.add_0_r in same. now rewrite same by lia.
Qed.

Lemma estimate_initial_sound (s : sparse_launch) (allocation : Z) (ty : type) (n : Z) (offsets : range) :
  inside n offsets ->
  bounded (wrap ty (little_endian (contents (launch_of s) allocation) n (Z.to_nat (size_of ty))))
          (estimate_initial (buffer_of s allocation) ty offsets).
Proof.
  intros [limits [steps spaced]]. unfold estimate_initial. destruct (_ &&& _) eqn:clear; [|easy].
  apply both_true in clear as [_ clear]. set (every := period (buffer_of s allocation)).
  assert (positive : 0 < every) by (unfold every, period; lia).
  assert (hull : forall x seed all, In x all -> fold_right Z.min seed all <= x <= fold_right Z.max seed all).
  { clear. induction all as [|y rest IH]; [easy|]. cbn [fold_right]. intros [->|later%IH]; lia. }
  apply inside_between, hull, in_map_iff. exists (steps mod every). split; [|now apply in_span, Z.mod_pos_bound].
  f_equal. apply little_endian_ext. intros i below. rewrite (unpatched_contents _ _ _ _ _ clear) by lia.
  unfold pattern_byte. fold every. do 2 f_equal. rewrite <- (Z_mod_plus_full _ (steps / every * stride offsets)).
  f_equal.
  rewrite Z.mod_eq by lia. replace n with (steps * stride offsets + residue offsets) by lia. ring.
Qed.

Lemma bisect_sound (single : Z -> N -> option N) (whole : Z -> Z -> bool) (P : Z -> Prop) :
  (forall n budget rest, single n budget = Some rest -> P n) ->
  (forall low limit n, whole low limit = true -> low <= n < limit -> P n) ->
  forall depth low limit budget rest n, bisect single whole depth low limit budget = Some rest -> low <= n < limit ->
    P n.
Proof.
  intros single_sound whole_sound. induction depth as [|depth IH]; intros low limit budget rest n; cbn [bisect];
    destruct (Z.leb_spec limit low); try lia; [easy|]. destruct budget; [easy|].
  destruct (Z.eqb_spec limit (low + 1)); [intros checked within; replace n with low by lia; eauto|].
  destruct whole eqn:settled; [eauto|]. destruct bisect eqn:first; [|easy]. intros second within.
  destruct (Z.lt_ge_cases n (Z.div2 (low + limit))); [apply (IH _ _ _ _ _ first)|apply (IH _ _ _ _ _ second)]; lia.
Qed.

Section Soundness.
Variable s : sparse_launch.
Local Notation L := (launch_of s).

Lemma estimate_apply_sound (op : operator) (x y z : Z) (a b c : option range) :
  bounded x a -> bounded y b -> bounded z c -> bounded (compute (contents L) op x y z) (estimate_apply s L op a b c).
Proof.
  intros first second third.
  assert (general : bounded (compute (contents L) op x y z)
    match a, b, c with
    | Some p, Some q, Some r =>
        if is_exact p &&& is_exact q &&&
          is_exact r then Some (exactly (compute (contents L) op (least p) (least q) (least r)))
        else match op with OpInitial n ty => estimate_initial (buffer_of s n) ty p | _ => estimate_binary op p q end
    | _, _, _ => None
    end).
  { destruct a as [p|], b as [q|], c as [r|]; try exact I. destruct (_ &&& _) eqn:exact.
    - apply both_true in exact as [[exact_p exact_q]%both_true exact_r].
      rewrite (is_exact_value first exact_p), (is_exact_value second exact_q), (is_exact_value third exact_r).
      apply inside_exactly.
    - destruct op; try now apply estimate_binary_sound. now apply estimate_initial_sound. }
  pose proof (surely_true_sound first) as x_true. pose proof (surely_false_sound first) as x_false.
  pose proof (surely_true_sound second) as y_true. pose proof (surely_false_sound second) as y_false.
  destruct op; try exact general; clear general; cbn [compute estimate_apply];
    try (apply bounded_truth;
         rewrite ?negb_true_iff, ?negb_false_iff, ?andb_true_iff, ?orb_true_iff, ?andb_false_iff, ?orb_false_iff;
           tauto).
  destruct (surely_true a); [now rewrite x_true|]. destruct (surely_false a); [now rewrite x_false|easy].
Qed.

Lemma estimate_sound (vars : valuation) (ranges : positive -> range) (t : term) :
  (forall x, inside (vars x) (ranges x)) -> bounded (eval L vars t) (estimate s L ranges t).
Proof.
  intros within. induction t; cbn [eval estimate]; [apply inside_exactly|apply within|apply inside_exactly|].
  now apply estimate_apply_sound.
Qed.

Lemma inside_ranging (vars : valuation) (ranges : positive -> range) (x : positive) (low limit n : Z) :
  (forall y, inside (vars y) (ranges y)) -> low <= n < limit ->
  forall y, inside (assign vars x n y) (ranging ranges x low limit y).
Proof. intros within limits y. unfold assign, ranging. destruct Pos.eqb; [apply inside_between; lia|apply within]. Qed.

Lemma surely_sound (c : clause) (vars : valuation) (ranges : positive -> range) :
  (forall x, inside (vars x) (ranges x)) -> surely s L ranges c = true -> satisfies L vars c.
Proof.
  revert vars ranges. induction c as [condition|x low limit body IH]; intros vars ranges within; cbn [surely satisfies].
  - intros nonzero%(surely_true_sound (estimate_sound _ _ _ within)) is_zero. now rewrite is_zero in nonzero.
  - pose proof (estimate_sound _ _ low within) as from. pose proof (estimate_sound _ _ limit within) as to.
    destruct (estimate _ _ _ low), (estimate _ _ _ limit); try easy. destruct from as [from _], to as [to _].
    intros [empty%Z.leb_le|checked]%either_true n limits; [lia|]. revert checked. apply IH, inside_ranging; [easy|lia].
Qed.

Lemma check_clause_sound (c : clause) (vars : valuation) (budget rest : N) :
  check_clause s L vars c budget = Some rest -> satisfies L vars c.
Proof.
  revert vars budget rest.
  induction c as [condition|x low limit body IH]; intros vars budget rest; cbn [check_clause satisfies].
  - unfold holds. now destruct eval.
  - intros checked n. revert checked.
    apply bisect_sound with (P := fun n => satisfies L (assign vars x n) body); [eauto|].
    intros from to m settled limits. revert settled. apply surely_sound, inside_ranging; auto using inside_exactly.
Qed.
End Soundness.

Theorem check_launch_allowed (c : contract) (s : sparse_launch) : check_launch c s = true -> allowed c (launch_of s).
Proof.
  unfold check_launch, meets, allowed. rewrite forallb_forall, Forall_forall. intros checked one listed%checked.
  destruct check_clause eqn:passed; [|easy]. exact (check_clause_sound _ _ _ _ _ passed).
Qed.
